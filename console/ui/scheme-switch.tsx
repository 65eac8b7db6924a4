import { UnstyledButton, useComputedColorScheme, useMantineColorScheme } from "@mantine/core";
import { Moon, Sun } from "lucide-react";

export function SchemeSwitch() {
  // Without `keepTransitions`, Mantine would insert a style element.
  const { toggleColorScheme } = useMantineColorScheme({ keepTransitions: true });
  const dark = useComputedColorScheme() === "dark";
  return (
    <UnstyledButton className="nav-link" onClick={toggleColorScheme}>
      {dark ? <Sun size={16} /> : <Moon size={16} />}
      {dark ? "Light theme" : "Dark theme"}
    </UnstyledButton>
  );
}
