"""Write the copies and threads of one page of recipients."""
