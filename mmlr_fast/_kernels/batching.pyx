"""Cuts an iterator of texts into batches, without a Python step for each text."""


def take_strings(iterator, Py_ssize_t room, Py_ssize_t overhead):
    """Draw until the lengths, each with the overhead, fill the room, or up to what is no string."""
    cdef list taken = []
    for item in iterator:
        taken.append(item)
        if not isinstance(item, str):
            break
        room -= len(<str>item) + overhead
        if room <= 0:
            break
    return taken
