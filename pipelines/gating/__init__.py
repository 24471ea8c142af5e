"""What a candidate is judged on: the measurements, and the gate's checks of them."""
