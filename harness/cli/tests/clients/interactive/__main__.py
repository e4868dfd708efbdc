"""The small client for a person or an editor: `interactive screen`, `interactive acp`, and turns that can be resumed.

Other commands are the plain client's. SESSION_FAULT names a fault to plant where `has_fault` asks for it.
"""

import os
import runpy
import sys

CLIENT = os.path.join(os.path.dirname(sys.path[0]), "client")
sys.path.append(CLIENT)

if sys.argv[1] == "acp":
    import acp

    acp.serve()
elif sys.argv[1] == "screen":
    import screen

    screen.run()
elif sys.argv[1] in ("turn", "resume"):
    import headless

    headless.run(resumes=sys.argv[1] == "resume", prompt=sys.argv[2])
else:
    runpy.run_path(CLIENT, run_name="__main__")
