V = {}
def P(name, default):
    return V.get(name, default)
