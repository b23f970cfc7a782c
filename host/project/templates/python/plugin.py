from typing import Annotated

from toolcell_sdk import fs, store, tool


@tool(files="read", stores=["memory"])
def count_words(
    path: Annotated[str, "The file, relative to the workspace."],
) -> dict[str, int]:
    """Count the words of a text file, and add them to the project's running total."""
    words = len(fs.read_text(path).split())
    total = store.get("memory", "words_counted", default=0) + words
    store.put("memory", "words_counted", total)
    return {"words": words, "total": total}
