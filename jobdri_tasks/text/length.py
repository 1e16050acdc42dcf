"""The length of a text as Spring counts it."""


def units(text: str) -> int:
    """The length as Java counts it: an emoji is two."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2
