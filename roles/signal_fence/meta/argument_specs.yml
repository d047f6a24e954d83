---
argument_specs:
  main:
    short_description: Keep a signal inside the sender's PID namespace
    description: Keep a signal inside the sender's PID namespace.
    author: The roost.htcondor maintainers
    options:
      roost_signal_fence_enabled:
        description: >-
          Apply the role. A role that is off changes nothing, and undoes nothing.
        type: bool
        default: false
      roost_signal_fence_mode:
        description: >-
          With observe, it only counts the signals that it would block. At first enforce.
        type: str
        choices: [enforce, observe]
      roost_signal_fence_object:
        description: >-
          An object compiled from the role's C source, for a controller without clang.
        type: path
