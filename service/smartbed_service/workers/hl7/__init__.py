"""HL7 v2 ADT over MLLP: the hospital's own system admits, transfers and discharges."""
