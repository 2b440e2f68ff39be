"""The way out: sections that are written once, and rendered as text, HTML, JSON or a workbook."""
