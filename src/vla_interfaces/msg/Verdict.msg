string COMPLETED=completed
string CONTINUE=continue
string FAILED=failed

string verdict
string reason
