"""Making the examiner that ships in the starter release."""
