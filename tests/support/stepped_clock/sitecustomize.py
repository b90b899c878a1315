"""Under libfaketime 0.9.10 `time.sleep` fails with EINVAL, so the fault run waits another way."""

import threading
import time

time.sleep = threading.Event().wait
