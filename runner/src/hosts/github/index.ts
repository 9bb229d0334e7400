export * from './address.ts';
export * from './client.ts';
export * from './comments.ts';
export * from './pull.ts';
