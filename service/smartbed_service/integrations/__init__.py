"""Other systems: alerts that leave the screen, HL7 v2 admissions and FHIR."""
