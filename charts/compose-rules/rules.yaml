# The --secret-rules of both services in compose.yaml. They read it again when it changes.
rules: []
exceptions: []
