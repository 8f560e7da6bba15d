"""Dialogs that take their answers from the test. One that was not expected is a fault."""

from PySide6 import QtWidgets

from Testing.host.proxy import faults

answers = []
asked = []


def _answer(question, otherwise):
    asked.append(question)
    if not answers:
        faults.append(f"Unexpected dialog: {question}")
        return otherwise
    return answers.pop(0)


class ctkMessageBox(QtWidgets.QMessageBox):
    def exec(self):
        return self.StandardButton.Ok if _answer(self.text(), False) else self.StandardButton.Cancel


class QFileDialog(QtWidgets.QFileDialog):
    """PythonQt's functions return the path alone, and "" on Cancel."""

    @staticmethod
    def getOpenFileName(_parent, caption, _folder="", _filter=""):
        return str(_answer(caption, ""))

    getSaveFileName = getExistingDirectory = getOpenFileName
