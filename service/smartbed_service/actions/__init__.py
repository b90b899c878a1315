"""What staff do to the record. Each action is part of one transaction."""
