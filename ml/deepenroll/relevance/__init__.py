"""Is a trial about something that the patient has? The answer orders the list, and decides no criterion."""
