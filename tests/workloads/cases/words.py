"""Builds an index of words, with a list where a set belongs."""


class Index:
    def __init__(self):
        self.words = []

    def add(self, word):
        """Keeps a word, unless it is there already."""
        if word not in self.words:
            self.words.append(word)


def main():
    index = Index()
    for number in range(3000):
        index.add(f"word{number}")


main()
