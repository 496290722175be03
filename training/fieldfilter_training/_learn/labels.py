def find_labels(*_):
    return {}
