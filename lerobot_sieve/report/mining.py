def mining_page(mined):
    return ""
