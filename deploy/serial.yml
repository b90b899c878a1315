# A mat on a serial port:  docker compose -f docker-compose.yml -f deploy/serial.yml up -d
# In smartbed.toml, its bed has  source = { type = "serial", port = "/dev/ttyUSB0" }

services:
  ingest:
    devices:
      - /dev/ttyUSB0:/dev/ttyUSB0
    # The number of the group that owns the port, from `stat -c %g /dev/ttyUSB0`.
    group_add: ["20"]
