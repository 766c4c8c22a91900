# Writes OUTPUT, a C++ file that holds the text of the scanner's program, INPUT.
file(READ "${INPUT}" text)
file(WRITE "${OUTPUT}" "#include \"scan/sieve.hpp\"

std::string_view gyre::scan::sieve_program() { return R\"gyre(${text})gyre\"; }
")
