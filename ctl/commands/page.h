/*
 * The HTML, CSS and JavaScript of `weftctl report`, as C strings. The build generates their
 * definitions from the files in ctl/commands/page/.
 */
#pragma once

extern const char page_markup[], page_style[], page_script[];
