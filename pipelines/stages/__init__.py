"""One stage a module. A stage is a plain function that a DAG's task or a command calls, and calls no other stage."""
