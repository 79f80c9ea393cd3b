"""A row as plain data for the page, which only ever makes text or an image of it."""
