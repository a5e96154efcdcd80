/* What Linux and macOS each do in a way of their own. */
#pragma once

/* Renames unless the new name exists. Returns 0 or an errno value. */
int rename_if_absent(int from_folder, const char *from, int to_folder, const char *to);

/* Copies the access list and the user's attributes, as far as the system allows. */
void copy_extended_attributes(int from, int to);
