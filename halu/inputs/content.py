"""The text and the images of a message's content, which may be a list of typed parts."""

from typing import Any

from halu.inputs.log_fields import value_at
from halu.inputs.sheets import text_in

# A model's thinking, and the results of tools, which Anthropic's format puts into a message of the user's.
_UNSAID = ("thinking", "reasoning", "tool", "function", "blob", "file", "uri", "document")


def text_and_images(content: Any, *, only_said: bool = False) -> tuple[str, tuple[str, ...]]:
    if isinstance(content, dict):
        if only_said and (
            content.get("thought") or any(word in str(content.get("type")) for word in _UNSAID)
        ):
            return "", ()
        image = value_at(content, "image_url.url") or content.get("image_url")
        inner = content.get("text", content.get("parts", content.get("content", content.get("value"))))
        text, _ = text_and_images(inner, only_said=only_said)
        return text, (image,) if isinstance(image, str) and image.strip() else ()
    if isinstance(content, list):
        parts = [text_and_images(part, only_said=only_said) for part in content]
        return "\n".join(text for text, _ in parts if text), tuple(url for _, urls in parts for url in urls)
    return "" if content is None else text_in(content), ()
