"""Table in, Altair chart out; and the HTML report."""
