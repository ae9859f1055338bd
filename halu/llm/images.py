"""Images in a chat message, as OpenAI-compatible servers take them."""

import base64
import logging
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

log = logging.getLogger("halu")

Content = str | list[dict[str, Any]]

_SIGNATURES = {"png": rb"\x89PNG", "jpeg": rb"\xff\xd8\xff", "gif": rb"GIF8", "webp": rb"RIFF.{4}WEBP"}


def with_images(text: str, images: Iterable[tuple[str, str]]) -> Content:
    """The text, then each image under its caption. What is not an image is never sent."""
    parts: list[dict[str, Any]] = []
    for caption, image in images:
        if url := _url(image):
            parts += [{"type": "text", "text": caption}, {"type": "image_url", "image_url": {"url": url}}]
    return [{"type": "text", "text": text}, *parts] if parts else text


def text_only(messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The messages without their images and captions."""
    return [
        m | {"content": m["content"][0]["text"]} if isinstance(m.get("content"), list) else m
        for m in messages
    ]


def _url(image: str) -> str | None:
    if image.startswith(("http://", "https://", "data:")):
        return image
    try:
        data = Path(image).read_bytes()
    except OSError as error:
        log.warning("The image %s is left out: %s.", image, error.strerror)
        return None
    for kind, signature in _SIGNATURES.items():
        if re.match(signature, data, re.DOTALL):
            return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
    log.warning("%s is left out: it is not a PNG, JPEG, GIF or WebP image.", image)
    return None
