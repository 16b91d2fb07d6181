"""MTConnect: devices, streams documents and SHDR logs."""
