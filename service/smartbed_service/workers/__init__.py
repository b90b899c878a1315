"""The loops, threads and sockets: care, the delivery of alerts, and HL7."""
