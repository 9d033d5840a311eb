/* The HTTP server of the child: /metrics and /healthz. */
#pragma once

#define HTTP_MAX_DESCRIPTORS 256

/* Serves the pages that arrive on `channel`, until that closes. Leaves its memory to the exit. */
int http_serve(int listener, int channel);
