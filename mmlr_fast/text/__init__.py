"""Raw text: the vectoriser, and models that hold one."""
