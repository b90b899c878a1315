# Admissions by HL7:  docker compose -f docker-compose.yml -f deploy/hl7.yml up -d
# In smartbed.toml, [integrations.hl7] has enabled = true, host = "0.0.0.0" and allow_from.

services:
  care:
    ports: ["2575:2575"]
