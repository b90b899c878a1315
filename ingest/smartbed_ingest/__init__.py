"""From what a mat sends, or a recording holds, to filtered and coloured frames."""
