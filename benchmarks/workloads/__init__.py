"""What is measured: networks, training steps, and programs that strain the compiler."""
