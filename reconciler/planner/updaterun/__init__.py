"""Update runs on the projected hub: initialization, validation and execution, in the hub's order."""
