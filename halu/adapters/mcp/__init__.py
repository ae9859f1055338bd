"""Any memory server that speaks the Model Context Protocol."""

from halu.adapters.mcp.system import Mcp

__all__ = ["Mcp"]
