"""What a user said, out of a prompt into which an application has also put memories.

An application may put recalled memories into the user's own message, where they would pass for something that the
user said. halu takes them out of traces, pairs and logged conversations, and a warning counts the changed messages.

- A block such as `<memories>…</memories>` or `[Memory: …]` is removed.
- So is a list or a paragraph under a heading such as `Relevant memories:` or `## User profile`.
- Where one of those or an instruction comes with a label such as `User message:` or `Question:`, only what follows
  the last label is kept.

These rules know only English headings, and cannot find memories that have no heading or tag. To be safe, record the
user's own message as the input of the trace.
"""

import re

_USER = r"(?:(?:the|this) )?(?:user|customer)"
# Headings and tags that only an application writes.
_SURELY_MEMORIES = re.compile(
    r"\b(?:(?:relevant|retrieved|related|recalled|known|stored|saved|existing|following|long[- ]term|user'?s?) )"
    r"(?:\w+ )?memor(?:y|ies)\b|\b(?:retrieved|recalled|known|user'?s?)(?: \w+)? (?:facts|context|profile)\b"
    rf"|\b(?:memor(?:y|ies)|facts|context|information|notes|know|known|remember) (?:about|on|of|for) {_USER}\b"
    r"|\b(?:memor(?:y|ies)|context) from (?:previous|past|earlier|prior) (?:conversation|chat|session|interaction)"
    r"|\bfrom memory\W*$|\bmemory (?:context|block)\b|^\W*(?:memories|system reminder)\W*$|^[#\[<]\W*memory\W*$",
    re.IGNORECASE,
)
# A person may type these too, so they count only in what a program sent.
_LIKELY_MEMORIES = re.compile(
    r"\b(?:relevant|retrieved|stored|previous|past|prior|user'?s?|customer|chat|conversation) (?:\w+ )?"
    r"(?:facts|context|profile|preferences|info(?:rmation)?|summary|history|events|conversations?|interactions)\b"
    r"|\byou (?:already )?(?:know|remember)\b|^<(?:context|facts|entities|episodes|profile|history)$|^<.*memor",
    re.IGNORECASE,
)
# And these only where a label such as "Question:" shows that there is a template.
_PART_OF_A_TEMPLATE = re.compile(
    r"memor(?:y|ies)|\bcontext\b|^\W*(?:facts|profile|background|documents|history|system)\W*$", re.IGNORECASE
)
_OF_ONESELF = re.compile(r"\b(?:my|our|me|i|we)\b(?!.*\b(?:user|customer)\b)", re.IGNORECASE)

_OPENING = re.compile(
    r"<(?P<angle>[\w-]{1,60})(?: [^<>\n]{0,200})?>|\[(?P<square>[\w -]{1,60})(?P<inline>[:\]])"
)
_HEADING = re.compile(
    r"\s*(?:(?P<whole>(?:#+ |\*\*|[=-]{2,})[^:]{1,120}|\[[^\]]{1,120}\]\s*)$|(?P<start>[^:]{1,160}):\**(?:\s|$))"
)
_SAID = (
    r"(?:(?:current|new|latest)[ _])?(?:(?:user'?s?[ _])?(?:message|question|query|input|request)|user|human)"
)
_SAID_IN_TAGS = re.compile(rf"<({_SAID})>(.{{0,20000}}?)</\1>", re.IGNORECASE | re.DOTALL)
_LABEL = re.compile(
    rf"^[ \t]*(?:(?:#+ |\*\*)?{_SAID}(?: says| asks| said)?(?:\*\*)?:(?:\*\*)?|#+ {_SAID}$|\[{_SAID}\]:?)",
    re.IGNORECASE | re.MULTILINE,
)
_BEFORE_A_LABEL = re.compile(rf"(?<=[.!?]) (?=(?:{_SAID}|(?:\w+ ){{0,2}}(?:memories|facts)):)", re.IGNORECASE)
_CUE = re.compile(r"\n[ \t]*(?:assistant|ai|(?:helpful )?answer|response):\s*\Z", re.IGNORECASE)
_ITEM = re.compile(r"\s*(?:[-*•\[\]{}\"]|\d+[.)] )")
_INSTRUCTION = re.compile(
    r"\s*(?:system:|you are (?:an?|the) |(?:answer|use) the (?:following|question|user))", re.I
)


def own_words(prompt: str, *, templated: bool) -> str:
    """`templated`: a program sent it, so a template may stand around the user's words."""
    whole = _BEFORE_A_LABEL.sub("\n", prompt)
    signs = [_SURELY_MEMORIES, *([_LIKELY_MEMORIES] if templated else [])]
    signs += [_PART_OF_A_TEMPLATE] if templated and _LABEL.search(whole) else []
    text = _without_headed_blocks(_without_tagged_blocks(whole, signs), signs)
    if text == whole and not (templated and _INSTRUCTION.match(prompt)):
        return prompt
    if "</" in text and (tagged := _SAID_IN_TAGS.search(text)):
        return tagged[2].strip()
    if labels := list(_LABEL.finditer(text)):
        return _CUE.sub("", text[labels[-1].end() :]).strip()
    return prompt if text == whole else text.strip()


def _names_memories(title: str, signs: list[re.Pattern[str]]) -> bool:
    spaced = re.sub("(?<=[a-z])[_-](?=[a-z])", " ", title, flags=re.IGNORECASE)
    return any(sign.search(spaced) for sign in signs) and not _OF_ONESELF.search(spaced)


def _without_tagged_blocks(text: str, signs: list[re.Pattern[str]]) -> str:
    """`<memories> ... </memories>`, `[memories] ... [/memories]` and `[memories: ...]`."""
    kept, position, unclosed = [], 0, set()
    while opening := _OPENING.search(text, position):
        angle, square = opening["angle"], opening["square"]
        closing = f"</{angle}>" if angle else "]" if opening["inline"] == ":" else f"[/{square}]"
        end = -1
        if closing not in unclosed and _names_memories(f"<{angle}" if angle else f"[{square}", signs):
            end = text.find(closing, opening.end())
            unclosed.update([closing] if end < 0 else [])
        kept.append(text[position : opening.end() if end < 0 else opening.start()])
        position = opening.end() if end < 0 else end + len(closing)
    return "".join(kept) + text[position:]


def _without_headed_blocks(text: str, signs: list[re.Pattern[str]]) -> str:
    lines, kept, position = text.split("\n"), [], 0
    while position < len(lines):
        line, position = lines[position], position + 1
        heading = None if _LABEL.match(line) else _HEADING.match(line)
        if heading and _names_memories(heading["whole"] or heading["start"], signs):
            position = _end_of_block(lines, position, has_begun=bool(line[heading.end() :].strip()))
        else:
            kept.append(line)
    return "\n".join(kept)


def _end_of_block(lines: list[str], position: int, has_begun: bool) -> int:
    """A list ends with its items, and prose with its paragraph. Either ends at the label of what the user said."""
    if not has_begun:
        filled = next((n for n in range(position, len(lines)) if lines[n].strip()), position)
        # Below a heading with nothing under it, prose after a blank line is the user's.
        position = filled if filled < len(lines) and _ITEM.match(lines[filled]) else position
    is_list = has_begun or (position < len(lines) and bool(_ITEM.match(lines[position])))
    while position < len(lines) and (line := lines[position]).strip():
        if _LABEL.match(line) or (is_list and not _ITEM.match(line) and not line[0].isspace()):
            break
        position += 1
    return position
