def selection_page(selection):
    return ""
