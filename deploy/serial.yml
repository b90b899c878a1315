# Mats on serial ports:  docker compose -f docker-compose.yml -f deploy/serial.yml up -d
# In smartbed.toml, a bed has  source = { type = "serial", port = "/dev/serial/by-id/NAME" }
#
# No port is listed here, so a mat that is unplugged keeps no other from starting, and one that is
# plugged in later is found.

services:
  ingest:
    volumes:
      - /dev:/dev:ro
    device_cgroup_rules:
      - c 188:* rw # USB serial adapters, ttyUSB
      - c 166:* rw # USB modems and most microcontrollers, ttyACM
    # The number of the group that owns the ports, from `stat -Lc %g /dev/serial/by-id/*`.
    group_add: ["20"]
