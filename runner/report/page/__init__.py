"""A sweep as one HTML page. Charts are drawn here as SVG, so the page needs no library."""
