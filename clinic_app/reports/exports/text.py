"""Plain text. Whatever a person typed is indented, so it cannot pass for a heading or a signature."""

from textwrap import indent

from clinic_app.reports.exports.document import Document


def write(document: Document) -> bytes:
    parts = [
        document.title.upper(),
        "\n".join(f"{label + ':':<15}{value}" for label, value in document.details),
        *(f"{block.label.upper()}\n{indent(block.text, '  ')}" for block in document.blocks),
        str(document.signatures[0]),
    ]
    return ("\n\n".join(parts) + "\n").encode()
