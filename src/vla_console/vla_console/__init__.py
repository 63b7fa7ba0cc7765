"""The console, and the browser pages. They need no build step, and load nothing from elsewhere."""

from pathlib import Path

PAGES = Path(__file__).resolve().parent / "pages"
