/* The files of ctl/commands/page/, each ending in a NUL. The build generates their definitions. */
#pragma once

extern const char page_markup[], page_style[], page_script[];
