export { renderRunsPage } from './runs-page.ts';
export { renderRunsTable } from './runs-table.ts';
export { renderTracePage } from './trace-page.ts';
