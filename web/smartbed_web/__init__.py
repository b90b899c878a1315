"""The pages that staff see: templates, styles and ES modules."""
