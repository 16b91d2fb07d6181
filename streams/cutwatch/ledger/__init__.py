"""When each machine was judged, idle or not watched."""
