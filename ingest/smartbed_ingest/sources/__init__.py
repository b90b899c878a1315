"""Where mats' messages come from: MQTT, serial ports, HTTP and the demo."""
