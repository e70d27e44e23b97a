"""The HTTP interface: one thin router per resource, behind one gate.

Work that may take long goes to FastAPI's threads. asyncio's are few, and are kept for what is brief.
"""
