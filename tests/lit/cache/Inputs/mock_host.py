"""Holds a job's name as a host would, but as another user. argv: NAME UID"""

import os
import socket
import sys
import time

name, uid = sys.argv[1], int(sys.argv[2])
store = os.memfd_create(name)
os.setuid(uid)
with socket.socket(socket.AF_UNIX) as listener:
    listener.bind(f"\0{name}")
    listener.listen()
    time.sleep(60)
