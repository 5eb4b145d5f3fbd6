from reconciler.model.codes.code import Code

CODES: tuple[Code, ...] = ()
