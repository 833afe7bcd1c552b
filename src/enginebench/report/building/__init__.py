"""From the pages to a folder of HTML."""
